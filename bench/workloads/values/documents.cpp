// Drives nlohmann's JSON and {fmt}: parses a document, patches it, converts it and formats it.
#define FMT_HEADER_ONLY
#include <fmt/format.h>
#include <nlohmann/json.hpp>

int main()
{
    using nlohmann::json;
    json first = json::parse(R"({"name": "caf\u00e9 on the corner", "prices": [1.5, -2e10, 3],
                                 "open": true, "owner": {"id": 12345678901, "spouse": null}})");
    json second = json::from_cbor(json::to_cbor(first));
    second["prices"].push_back(0.1);
    second["owner"].erase("spouse");
    json patched = first.patch(json::diff(first, second)), flat = patched.flatten();
    for (const auto &item : flat.items())
        fmt::print("{:>30} {:10.3f} {:#x} {}\n", item.key(), 2.5 * item.key().size(),
                   item.key().size(), item.value().dump(2));
}
