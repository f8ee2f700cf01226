// Each function is called with values that the tests know.
#![allow(dead_code)]
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

enum Shape { Dot, Circle(f64), Pair(i32, i32), Rect { w: u8, h: u8 } }
#[derive(Clone, Copy)]
enum Colour { Red, Green }
enum Json { List(Vec<Json>), Text(String), Null }
struct Item { name: String, count: u32 }

fn keep<T>(value: &T) {
    unsafe { std::ptr::read_volatile(&value) };
}

#[inline(never)]
fn texts(word: &str, owned: String, borrowed: &String, bytes: &[u8]) {
    keep(&(word, &owned, borrowed, bytes)); // texts
}

#[inline(never)]
fn sequences(part: &[i32], list: Vec<u16>, by_reference: &Vec<i64>, fixed: &[i32; 3], k: usize) {
    keep(&(part, &list, by_reference, fixed, k)); // sequences
}

#[inline(never)]
fn choices(bonus: Option<u32>, name: Option<&str>, shape: Shape, colour: Colour) {
    keep(&(bonus, name, &shape, colour)); // choices
}

#[inline(never)]
fn owners(boxed: Box<Item>, counted: Rc<i32>, pair: (i32, bool), tree: &Json, huge: u128) {
    let huge = huge > 0;
    keep(&(&boxed, &counted, pair, tree, huge)); // owners
}

#[inline(never)]
fn tails(path: &Path, owned: PathBuf, name: Rc<str>, numbers: Arc<[u16]>) {
    keep(&(path, &owned, &name, &numbers)); // tails
}

fn main() {
    let text = String::from("oak birch pine");
    texts(&text[4..9], "caf\u{e9}".to_string(), &text, &text.as_bytes()[..3]);
    sequences(&[1, 2, 3, 4][1..3], (0..20).collect(), &vec![-1, -2], &[7, 8, 9], 1);
    choices(Some(5), None, Shape::Dot, Colour::Red);
    choices(None, Some(&text[..3]), Shape::Circle(1.5), Colour::Green);
    choices(Some(0), Some(""), Shape::Pair(1, -2), Colour::Red);
    choices(None, None, Shape::Rect { w: 3, h: 4 }, Colour::Red);
    tails(Path::new(&text[..3]), "a/b".into(), Rc::from("fir"), Arc::from([1, 2, 3]));
    let tree = Json::List(vec![Json::Text("leaf".to_string()), Json::Null]);
    owners(Box::new(Item { name: "tea".to_string(), count: 2 }), Rc::new(8), (4, true), &tree, 1 << 100);
}
