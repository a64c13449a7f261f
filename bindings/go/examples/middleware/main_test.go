package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"grunning"
)

func TestRequestsAreBilledAndLimited(t *testing.T) {
	if err := grunning.Require(); err != nil {
		t.Skip(err)
	}
	handler, err := newHandler("acme", "globex")
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	get := func(tenant, path string, want int) string {
		t.Helper()
		response, err := http.Get(strings.Replace(server.URL, "//", "//"+tenant+":@", 1) + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != want {
			t.Fatalf("%s: status %d, want %d; %v\n%s", path, response.StatusCode, want, err, body)
		}
		return string(body)
	}
	cpu := func(path string) float64 {
		t.Helper()
		series := regexp.MustCompile(`grunning_account_cpu_seconds_total\{account="` + path + `"\} (.*)`)
		match := series.FindStringSubmatch(get("", "/metrics", http.StatusOK))
		if match == nil {
			return 0
		}
		seconds, _ := strconv.ParseFloat(match[1], 64)
		return seconds
	}

	acme, globex := cpu("acme/hash"), cpu("globex/hash")
	get("nobody", "/hash?rounds=1", http.StatusForbidden)
	get("acme", "/hash?rounds=1000", http.StatusOK)
	get("globex", "/hash?rounds=2000000000", http.StatusServiceUnavailable)
	acme, globex = cpu("acme/hash")-acme, cpu("globex/hash")-globex
	if limit := requestLimit.Seconds(); acme <= 0 || acme > limit || globex < limit || globex > 2*limit {
		t.Errorf("acme used %v s and globex %v s, under a limit of %v s", acme, globex, limit)
	}
}
