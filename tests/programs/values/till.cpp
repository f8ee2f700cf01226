// A slow and endless stream of sales, for the picker and the Probes view.
#include <string>
#include <unistd.h>
#include <vector>

struct Sale { std::string item; double price; int count; };

volatile double sink;

__attribute__((noipa)) void ring_up(const Sale *sale, const std::vector<int> &coins, long size, double third)
{
    int lost = coins[0] + sink;
    sink = lost; // kept
    for (int coin : coins) {
        sink = sale->price * coin + size + third; // rung
        usleep(100);
    }
}

int main()
{
    std::vector<int> coins{1, 2};
    for (int i = 0;; i++) {
        Sale sale{"a_long_name_for_the_heap", 2.5, i};
        ring_up(&sale, coins, 1L << i % 20, 1 / 3.0);
        usleep(5000);
    }
}
