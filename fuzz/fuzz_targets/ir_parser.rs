//! No text makes the IR parser panic, and real IR, once printed, reads and prints the same again.
//!
//! ```text
//! cargo fuzz run -s none --features libfuzzer ir_parser
//! ```
//!
//! Any folder of `.ll` files makes good seeds.

#![no_main]

use libfuzzer_sys::fuzz_target;
use warpsmith_ir::Module;

fuzz_target!(|text: &str| {
    let Ok(module) = Module::parse(text) else {
        return;
    };
    let printed = module.to_string();
    let again = Module::parse(&printed).map(|module| module.to_string());
    if again.as_ref() != Ok(&printed) {
        // Half a statement is kept as it is, and may join whatever is printed after it. LLVM has the
        // last word on whether the text was such a wreck.
        let is_ir = llvm_ir::Module::from_ir_str(text).is_ok();
        assert!(
            !is_ir,
            "printed\n{printed}\nand then\n{}",
            again.unwrap_or_else(|error| error.to_string())
        );
    }
});
