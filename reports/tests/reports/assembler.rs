//! A fault of NVIDIA's assembler. No test may need a GPU, so a library that has such a fault stands in for the driver.

use std::fs;
use std::process::Command;

use serde_json::json;
use warpsmith_corpus::{Contents, KnownList};
use warpsmith_driver::Signature;
use warpsmith_reports::{attachments, table_text};
use warpsmith_triage::Overview;

use crate::fixtures::{FP128, finding};

/// Its kernel stores the optimisation level through its one argument.
const DRIVER: &str = "
#include <stdlib.h>
#include <string.h>
static size_t level;
int cuInit() { return 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuMemAlloc_v2(void **address, size_t size) { *address = malloc(size); return 0; }
int cuModuleLoadDataEx(void *module, char *ptx, int count, int *option, size_t *value) {
  level = *value;
  return *option != 7 || strcmp(ptx, \".entry k\");
}
int cuModuleGetFunction(void *kernel, void *module, char *name) { return strcmp(name, \"k\"); }
int cuMemcpyHtoD_v2(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuLaunchKernel(void *kernel, int bx, int by, int bz, int tx, int ty, int tz, int shared, void *stream, char ***arguments) {
  **arguments[0] = level;
  return tx != 32;
}";

#[test]
fn it_is_listed_apart_with_its_ptx_and_a_program_that_shows_it() {
    let mut finding = finding("19", FP128);
    finding.signature = Signature::wrong_code(true);
    finding.kind = finding.signature.kind;
    finding.comparison.cells.clear();
    finding.set_mismatch(json!({ "demonstration": {
        "ptx": ".entry k", "kernel": "k", "blocks": [1, 1, 1], "threads": [32, 1, 1], "dynamic_shared": 0,
        "base": 0x7e57_da7a_0000_0000_u64, "memory": "a5a5a5", "arguments": ["020000007ada577e"],
    } }));
    let contents = Contents {
        findings: vec![finding],
        ..Contents::default()
    };
    let overview = Overview::new(contents, &KnownList::default());
    assert!(table_text(&overview, 9).starts_with("For NVIDIA (1):"));

    let place = tempfile::tempdir().unwrap();
    for file in attachments(overview.entries().next().unwrap()) {
        fs::write(place.path().join(file.name), file.bytes).unwrap();
    }
    assert!(
        fs::read_to_string(place.path().join("issue.md"))
            .unwrap()
            .contains("\n.entry k\n")
    );
    fs::write(place.path().join("driver.c"), DRIVER).unwrap();
    let script = "cc -shared -fPIC driver.c -o libcuda.so.1 && LD_LIBRARY_PATH=. python3 gpu.py";
    let ran = Command::new("sh")
        .args(["-c", script])
        .current_dir(&place)
        .output()
        .unwrap();
    assert_eq!(
        ran.stdout, b"byte 2: 0x00 at level 0, but 0x04 at level 4\n",
        "{ran:?}"
    );
    assert_eq!(ran.status.code(), Some(1));
}
