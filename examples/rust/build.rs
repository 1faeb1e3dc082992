//! Compiles the model for Cargo's target, links it, and turns the sizes in its header into constants.
use std::{env, error::Error, fs, path::PathBuf, process::Command};

const MODEL: &str = "../digits/digits.onnx";

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        result => Err(format!("{command:?} failed: {result:?}").into()),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    let object = folder.join("digits.o");
    run(Command::new("ingot").args(["build", MODEL, "--target", &env::var("TARGET")?, "-o"]).arg(&object))?;
    run(Command::new("ar").arg("crs").arg(folder.join("libdigits.a")).arg(&object))?;

    let mut constants = String::new();
    for line in fs::read_to_string(folder.join("digits.h"))?.lines() {
        if let ["#define", name, value] = line.split(' ').collect::<Vec<_>>()[..] {
            if name.ends_with("_COUNT") {
                constants += &format!("const {name}: usize = {value};\n");
            }
        }
    }
    fs::write(folder.join("digits.rs"), constants)?;

    println!("cargo:rustc-link-search=native={}", folder.display());
    println!("cargo:rustc-link-lib=static=digits");
    println!("cargo:rerun-if-changed={MODEL}");
    Ok(())
}
