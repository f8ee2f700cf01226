// Several closures on one line, inlined and not, and a generic function with two instances.
fn black_box<T: Copy>(value: T) -> T { unsafe { std::ptr::read_volatile(&value) } } // Rust 1.63 lacks it

#[inline(never)]
fn apply<F: Fn(u64) -> u64>(step: F, value: u64) -> u64 { step(step(value)) }

#[inline(never)]
fn score(words: &[u64]) -> u64 {
    words.iter().map(|w| w.rotate_left(7) % 97).filter(|w| w % 5 != 1).fold(0, |sum, w| sum * 31 + w)
}

fn main() {
    let words: Vec<u64> = (0..black_box(100)).collect();
    black_box(apply(|x| x * 3, score(&words)) + apply(|x| x / 7, black_box(9)));
}
