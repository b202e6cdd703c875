// Rust's locks keep no owner, and their words can look like thread ids.
use std::sync::{Mutex, RwLock};
use std::thread::{park, Builder};

fn main() {
    let mutex: &'static Mutex<[u32; 4]> = Box::leak(Box::new(Mutex::new([1, 1, 0, 0])));
    let rwlock: &'static RwLock<u32> = Box::leak(Box::new(RwLock::new(1)));
    let _held = (mutex.lock(), rwlock.write());

    Builder::new().name("mutex".into()).spawn(move || drop(mutex.lock())).unwrap();
    Builder::new().name("reader".into()).spawn(move || drop(rwlock.read())).unwrap();
    Builder::new().name("writer".into()).spawn(move || drop(rwlock.write())).unwrap();
    println!("ready");
    loop {
        park();
    }
}
