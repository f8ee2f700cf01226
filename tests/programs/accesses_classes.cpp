// As accesses.c, for classes, references and the standard library.
#include <array>
#include <memory>
#include <string>
#include <vector>

#define KEPT extern "C" __attribute__((noinline))

namespace shop {
struct Named { long id; int rank; };
struct Priced { double price; int rank; };
struct Item : Named, Priced {
    long stock;
    int rank;
    __attribute__((noinline)) long take(long count) { return stock -= count; }
};
struct Shape {
    virtual long area() const { return sides; }
    long sides = 3;
};
struct Order { Item *item; std::array<int, 4> counts; };
long opened;
}
using namespace shop;

struct World {
    Item items[8];
    Order orders[8];
    Shape shape;
} world;
volatile long sink;

KEPT double inherited(Item *item) { return item->price; }
KEPT int hidden(Item *item) { return item->Priced::rank; }
KEPT long reference(const Order &order) { return order.item->stock; }
KEPT int array_member(const Order &order, long i) { return order.counts[i]; }
KEPT long virtual_call(const Shape *shape) { return shape->area() + 1; }
KEPT long in_namespace() { return ++opened; }
KEPT long vector_element(const std::vector<Item> &items, long i) { return items[i].stock; }
KEPT long owned(const std::unique_ptr<Item> &item) { return item->id; }
KEPT char letter(const std::string &text, long i) { return text[i]; }

KEPT double range_for(const std::vector<Order> &orders)
{
    double sum = 0;
    for (const Order &order : orders)
        sum += order.item->price * order.counts[2];
    return sum;
}

KEPT long caught(Order *order, const std::vector<Item> &items, long i)
{
    try {
        return items.at(i).id;
    } catch (const std::exception &) {
        return order->item->stock;
    }
}

int main(int one, char **)
{
    for (int i = 0; i < 8; i++)
        world.orders[i].item = &world.items[7 - i];
    std::vector<Item> items(4 + one);
    std::vector<Order> orders(world.orders, world.orders + 8);
    std::string text(20 + one, 'x');
    Item *item = world.orders[one].item;
    sink = inherited(item) + hidden(item) + reference(world.orders[one]) + item->take(one) +
           array_member(world.orders[one], one + 1) + virtual_call(&world.shape) + in_namespace() +
           vector_element(items, one + 1) + owned(std::make_unique<Item>()) + letter(text, one) +
           range_for(orders) + caught(world.orders + one, items, one) + caught(world.orders + one, items, 99 * one);
}
