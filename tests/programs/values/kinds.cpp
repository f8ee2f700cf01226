// Each function is called with values that the tests know.
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#if defined(__clang__)
#define APART __attribute__((noinline, used))
#else
#define APART __attribute__((noipa))
#endif
#define KEEP(x) __asm__ volatile("" : : "g"(&(x)) : "memory")

struct Point { double x, y; };
struct Range { int lo, hi; };
enum class Side { Buy, Sell };
struct Base { int id; virtual ~Base() = default; };
struct Order : Base { std::string name; std::vector<int> lots; double price; int qty; };
struct Inner { int id; };
struct Outer : Inner { int id; };
struct Link { int id; std::shared_ptr<Link> next; };

namespace std { // a namesake with other members, as another release of a library may have
template <> struct optional<Range> { int first, second; };
}

APART double seven(std::string_view v, const std::string &s, const std::vector<int> &w, double d,
                   Point p, Range r, Side side)
{
    return v.size() + v[0] + s[0] + w.size() + d * p.x + p.y + r.lo + r.hi + (int)side;
}

APART void texts(const std::string &small, const std::string &empty, const std::string &binary,
                 const std::string &full, const std::string &huge)
{
    KEEP(small); KEEP(empty); KEEP(binary); KEEP(full); KEEP(huge);
}

APART int sequences(std::span<const int> part, std::span<const int, 2> two, const std::vector<int> &many,
                    const std::array<short, 3> &fixed, const std::vector<bool> &flags,
                    const std::vector<std::string> &words, const std::vector<Point> &none)
{
    KEEP(many); KEEP(fixed); KEEP(flags); KEEP(words); KEEP(none);
    return part[part.size() - 1] + two[0];
}

APART void owners(const std::optional<int> &some, const std::optional<std::string> &nothing,
                  const std::unique_ptr<Order> &o, const std::shared_ptr<int> &shared,
                  const std::unique_ptr<Point> &null, const std::optional<Range> &odd)
{
    KEEP(some); KEEP(nothing); KEEP(o); KEEP(shared); KEEP(null); KEEP(odd);
}

APART void parts(const std::tuple<int, double, char> &three, const std::vector<int>::iterator &at,
                 const Outer &hiding)
{
    KEEP(three); KEEP(at); KEEP(hiding);
}

APART double rejoined(Point p, Range r, const std::vector<std::string> &words,
                      const std::string &wanted, double (*price)(int))
{
    double total = 0;
    for (const auto &word : words)
        if (word == wanted)
            total += price(1) * p.x;
    volatile double sum = total + p.y + r.lo + r.hi; // rejoined
    return price(sum);
}

APART void damaged(const std::string_view &endless, const std::vector<int> &reversed, const Link &ring)
{
    KEEP(endless); KEEP(reversed); KEEP(ring);
}

int main()
{
    std::string all = "NYSE,NASDAQ,LSE", name = "A_VERY_LONG_SYMBOL_NAME_ON_HEAP";
    std::vector<int> many;
    for (int i = 0; i < 40; i++)
        many.push_back(i);
    volatile double result = seven(std::string_view(all).substr(5, 6), name, {0, 0, 0}, 2.5, {1.25, 3.5}, {7, 42}, Side::Sell);
    texts("fig", "", std::string("a\0b", 3), std::string(256, 'x'), std::string(5000, 'y'));
    result = sequences(std::span(many).subspan(3, 4), std::span(many).first<2>(), many, {4, 5, 6},
                       {true, false, true}, {"oak", name}, {});
    auto order = std::make_unique<Order>();
    order->id = 9, order->name = "tea", order->lots = {1, 2}, order->price = 2.5, order->qty = 4;
    owners(5, std::nullopt, order, std::make_shared<int>(12), nullptr, {1, 2});
    parts({1, 2.5, 'c'}, many.begin() + 7, {{1}, 2});
    result = rejoined({1.25, 3.5}, {7, 42}, {"a", "b"}, "a", [](int n) { return strtod("1.5", nullptr) + n; });

    auto ring = std::make_shared<Link>();
    ring->id = 1, ring->next = ring;
    int *words[3] = {many.data() + 5, many.data(), many.data() + 9};
    damaged(std::string_view(all.data(), 1UL << 60), *reinterpret_cast<std::vector<int> *>(words), *ring);
}
