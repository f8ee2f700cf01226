// Drives three crates: parses JSON and XML, and compresses what they give.
fn main() {
    let mut shop = json::parse(
        r#"{"name": "caf\u00e9", "prices": [1.5, -2e10, 3], "open": true, "owner": {"id": 12345}}"#,
    )
    .unwrap();
    shop["prices"].push(0.1).unwrap();
    let mut text = shop.pretty(2);
    let page = "<?xml version='1.0'?><!-- menu --><a b='c &amp; d'><e/>tea<![CDATA[<>]]></a>";
    for token in xmlparser::Tokenizer::from(page) {
        text += &format!("{:?}\n", token.unwrap());
    }
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(text.as_bytes(), 6);
    let unpacked = miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap();
    println!("{} {}", packed.len(), unpacked.len());
}
