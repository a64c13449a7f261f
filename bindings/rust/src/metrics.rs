//! The accounts in Prometheus's text format.

use std::ffi::{CStr, CString};
use std::net::SocketAddr;
use std::{io, ptr};

use crate::sys;

/// The process's accounts as Prometheus metrics. Keep one, so that no counter goes back.
#[derive(Debug)]
pub struct Metrics(*mut sys::Metrics);

// SAFETY: any thread may make any call, also at the same time as another.
unsafe impl Send for Metrics {}
// SAFETY: as above.
unsafe impl Sync for Metrics {}

impl Metrics {
    /// Uses the library's default bounds on the number of accounts.
    pub fn new() -> io::Result<Self> {
        let mut raw = ptr::null_mut();

        // SAFETY: the options may be null.
        sys::check(unsafe { sys::grunning_metrics_create(&mut raw, ptr::null()) })?;
        Ok(Self(raw))
    }

    /// One scrape, for a route of the program's own.
    pub fn text(&self) -> io::Result<String> {
        let mut raw = ptr::null_mut();

        // SAFETY: on success `raw` is a string from malloc(), which is ours to free.
        unsafe {
            sys::check(sys::grunning_metrics_text(self.0, &mut raw))?;

            let text = CStr::from_ptr(raw).to_string_lossy().into_owned();

            sys::free(raw.cast());
            Ok(text)
        }
    }

    /// Serves `GET /metrics` from a thread of its own until this is dropped, and returns the port.
    /// Whoever can connect may read the names of accounts.
    pub fn serve(&self, address: SocketAddr) -> io::Result<u16> {
        let (host, port) = (CString::new(address.ip().to_string())?, address.port());
        // SAFETY: the address is read only during the call.
        let result = unsafe { sys::grunning_metrics_serve(self.0, host.as_ptr(), port.into()) };

        sys::check(result).map(|port| port as u16)
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        // SAFETY: no other call is in progress, as we have the only reference.
        unsafe { sys::grunning_metrics_destroy(self.0) }
    }
}
