//! Compiles the protocol buffers, and records where libtorch is, so that the binary runs with no variable set.

fn main() {
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=src/proto");
    let protos = protox::compile(["external_scaler.proto", "remote_write.proto"], ["src/proto"])
        .expect("they are valid");
    let generator = tonic_prost_build::configure().build_client(false).build_transport(false);
    generator.compile_fds(protos).expect("the build folder is writable");

    let folder = std::env::var("DEP_TCH_LIBTORCH_LIB").expect("torch-sys names its library folder");
    let folder = std::fs::canonicalize(folder).expect("libtorch is installed: run `make setup`");
    // A RUNPATH, unlike an RPATH, lets LD_LIBRARY_PATH swap in a libtorch that has CUDA.
    // The first folder is where `make dist` puts the libraries.
    println!(
        "cargo::rustc-link-arg=-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib/tracecast:{}",
        folder.display()
    );
}
