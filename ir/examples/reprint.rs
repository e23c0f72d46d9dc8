//! Parses a file and prints it again, with the time that parsing took on standard error.

use std::{error::Error, time::Instant};

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::fs::read_to_string(std::env::args().nth(1).ok_or("usage: reprint FILE")?)?;
    let start = Instant::now();
    let module = warpsmith_ir::Module::parse(&text)?;
    eprintln!("{}", start.elapsed().as_secs_f64());
    print!("{module}");
    Ok(())
}
