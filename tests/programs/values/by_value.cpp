// clang gives `name` a list of locations even at -O0, and describes only a part of its type.
#include <string>

int total;

void greet(std::string name, int times)
{
    total += times + name.size();
}

int main()
{
    greet("a name that is too long to lie inside", 2);
}
