// Every thread soon blocks for good.
use std::sync::{Condvar, Mutex, RwLock};

static BOOK: Mutex<u32> = Mutex::new(0);

#[inline(never)]
fn take_mutex() {
    *BOOK.lock().unwrap() += 1;
}

#[inline(never)]
fn take_shared(catalogue: &RwLock<u32>) {
    println!("{}", *catalogue.read().unwrap());
}

#[inline(never)]
fn await_news() {
    let gate = Mutex::new(0);
    drop(Condvar::new().wait_while(gate.lock().unwrap(), |_| true));
}

fn main() {
    let catalogue = RwLock::new(0);
    let _held = (BOOK.lock(), catalogue.write());
    std::thread::scope(|scope| {
        scope.spawn(take_mutex);
        scope.spawn(|| take_shared(&catalogue));
        scope.spawn(await_news);
    });
}
