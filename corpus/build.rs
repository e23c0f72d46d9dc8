//! Tells cargo that the crate embeds the regression cases.

fn main() {
    println!("cargo::rerun-if-changed=cases");
}
