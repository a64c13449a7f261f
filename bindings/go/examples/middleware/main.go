// Middleware is an HTTP server that bills each request to its tenant, stops a
// request that uses too much CPU time, and holds each tenant to a rate.
//
//	go run -overlay "$(go run grunning/cmd/overlay)" grunning/examples/middleware
//	curl -u acme: 'localhost:8080/hash?rounds=100000'
//	curl localhost:8080/metrics
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"net/http"
	"strconv"
	"time"

	"grunning"
)

const (
	requestLimit = 100 * time.Millisecond
	tenantRate   = 0.5 // CPUs
	tenantBurst  = 200 * time.Millisecond
)

type tenant struct {
	account *grunning.Account
	limiter *grunning.Limiter
}

type tenants map[string]tenant

// bill runs next in an account of its own, below the tenant's. The account is
// named for the route and not the URL, so that the metrics have few paths.
func (ts tenants) bill(route string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, _, _ := r.BasicAuth() // A real server would check the password.
		tenant, ok := ts[name]
		if !ok {
			http.Error(w, "no such tenant", http.StatusForbidden)
			return
		}
		if err := tenant.limiter.Wait(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusTooManyRequests)
			return
		}

		request, err := grunning.NewAccount(tenant.account, route)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		defer request.Release()
		ctx, cancel := grunning.WithCPULimit(r.Context(), request, requestLimit)
		defer cancel()
		request.Do(ctx, func(ctx context.Context) {
			next.ServeHTTP(w, r.WithContext(ctx))
		})
	})
}

// hash is an ordinary handler, which knows only its context.
func hash(w http.ResponseWriter, r *http.Request) {
	rounds, err := strconv.Atoi(r.FormValue("rounds"))
	if err != nil {
		http.Error(w, "rounds must be a number", http.StatusBadRequest)
		return
	}
	var sum [sha256.Size]byte
	for i := 0; i < rounds; i++ {
		if i%1000 == 0 && r.Context().Err() != nil {
			http.Error(w, "the request was stopped", http.StatusServiceUnavailable)
			return
		}
		sum = sha256.Sum256(sum[:])
	}
	fmt.Fprintf(w, "%x\n", sum)
}

func metrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", grunning.MetricsContentType)
	if err := grunning.WriteMetrics(w); err != nil {
		log.Print(err)
	}
}

func newHandler(names ...string) (http.Handler, error) {
	ts := make(tenants)
	for _, name := range names {
		account, err := grunning.NewAccount(nil, name)
		if err != nil {
			return nil, err
		}
		ts[name] = tenant{account, grunning.NewLimiter(account, tenantRate, tenantBurst)}
	}
	mux := http.NewServeMux()
	mux.Handle("/hash", ts.bill("hash", http.HandlerFunc(hash)))
	mux.HandleFunc("/metrics", metrics)
	return mux, nil
}

func main() {
	address := flag.String("listen", "localhost:8080", "serve on `address`")
	flag.Parse()
	if err := grunning.Require(); err != nil {
		log.Fatal(err)
	}
	handler, err := newHandler("acme", "globex")
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe(*address, handler))
}
