// Creates and joins ten named threads.
use std::thread;

#[inline(never)]
fn dispatch() {
    let builder = thread::Builder::new().name("job".into());
    builder.spawn(|| ()).unwrap().join().unwrap();
}

fn main() {
    for _ in 0..10 {
        dispatch();
    }
}
