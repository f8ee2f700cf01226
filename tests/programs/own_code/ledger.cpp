// Spends two thirds of its time in the library on behalf of parse(), and a third for order(), both
// in a thread of the standard library's. Usage: ledger MILLISECONDS
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

static volatile double sink;

static double now()
{
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

__attribute__((noinline)) static void parse(const std::string &digits)
{
    sink = 1;
    sink = std::strtod(digits.c_str(), nullptr); // PARSE
    sink = 2;
}

__attribute__((noinline)) static void order(std::vector<unsigned> numbers)
{
    std::sort(numbers.begin(), numbers.end()); // ORDER
    sink = numbers[0];
}

__attribute__((noinline)) static void work(int milliseconds)
{
    std::string digits = "0." + std::string(700, '7');
    std::vector<unsigned> numbers(2000);
    for (size_t i = 0; i < numbers.size(); i++)
        numbers[i] = i * 2654435761u;
    for (int slice = 0; slice < milliseconds; slice += 30) {
        for (double end = now() + 20; now() < end;)
            for (int i = 0; i < 100; i++)
                parse(digits); // PARSING
        for (double end = now() + 10; now() < end;)
            for (int i = 0; i < 4; i++)
                order(numbers);
    }
    sink = 0;
}

int main(int, char **arguments)
{
    std::thread(work, std::atoi(arguments[1])).join();
}
