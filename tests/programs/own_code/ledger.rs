// As ledger.cpp, on the main thread.
use std::time::{Duration, Instant};

fn keep<T>(value: T) {
    unsafe { std::mem::forget(std::ptr::read_volatile(&value)) }
}

#[inline(never)]
fn parse(digits: &str) {
    keep(digits.parse::<f64>().unwrap()); // PARSE
}

#[inline(never)]
fn order(numbers: &[u32]) {
    let mut copy = numbers.to_vec();
    copy.sort(); // ORDER
    keep(copy[0]);
}

fn main() {
    let milliseconds: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let digits = format!("0.{}", "7".repeat(700));
    let numbers: Vec<u32> = (0..2000u32).map(|i| i.wrapping_mul(2654435761)).collect();
    for _ in 0..milliseconds / 3 {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(2) {
            for _ in 0..50 {
                parse(&digits);
            }
        }
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(1) {
            order(&numbers);
        }
    }
}
