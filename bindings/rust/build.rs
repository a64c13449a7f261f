//! Finds libgrunning with pkg-config.

use std::env;
use std::process::{self, Command};

fn library_folders() -> Result<String, String> {
    let program = env::var("PKG_CONFIG").unwrap_or_else(|_| "pkg-config".into());
    let output = Command::new(&program)
        .args(["--libs-only-L", "grunning"])
        .output()
        .map_err(|error| format!("cannot run {program}: {error}"))?;

    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    String::from_utf8(output.stdout).map_err(|error| error.to_string())
}

fn main() {
    for variable in ["", "_PATH", "_LIBDIR", "_SYSROOT_DIR"] {
        println!("cargo:rerun-if-env-changed=PKG_CONFIG{variable}");
    }
    let flags = library_folders().unwrap_or_else(|why| {
        eprintln!("{why}\nInstall libgrunning, or add its pkgconfig folder to PKG_CONFIG_PATH.");
        process::exit(1);
    });

    // pkg-config puts a backslash before a space that is part of a path.
    for flag in flags.replace("\\ ", "\0").split_whitespace() {
        let folder = flag.trim_start_matches("-L").replace('\0', " ");

        println!("cargo:rustc-link-search=native={folder}");
    }
    println!("cargo:rustc-link-lib=grunning");
}
