// A busy method that has an overload.
struct Mill {
    volatile long flour;
    __attribute__((noipa)) void grind(double) {}
    __attribute__((noipa)) void grind(long turns)
    {
        for (long i = 0; i < turns; i++) flour = flour + i % 7;
    }
};

int main()
{
    Mill mill{};
    mill.grind(0.5);
    mill.grind(30000000L);
}
