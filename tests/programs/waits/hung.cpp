// Every thread soon blocks for good: on each kind of lock, in a read, and on a condition.
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unistd.h>

#define APART __attribute__((noipa))

static std::mutex book, gate;
static std::shared_mutex catalogue;
static std::condition_variable news;
static volatile long sink;
static int never[2];

APART static void take_mutex()
{
    std::lock_guard<std::mutex> held(book); // TAKE
    sink++;
}

APART static void take_shared()
{
    std::shared_lock<std::shared_mutex> held(catalogue);
    sink++;
}

APART static void await_news()
{
    std::unique_lock<std::mutex> held(gate);
    news.wait(held, [] { return sink < 0; });
}

APART static void read_nothing()
{
    char byte;
    sink += read(never[0], &byte, 1);
}

int main()
{
    if (pipe(never))
        return 1;
    book.lock();
    catalogue.lock();
    for (auto step : {take_mutex, take_shared, await_news})
        std::thread(step).detach();
    read_nothing();
    return 0;
}
