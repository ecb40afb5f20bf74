#include <cstdio>

int main() { std::puts(__VERSION__); }
