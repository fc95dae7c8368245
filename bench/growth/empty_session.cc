#include <tutti/tutti.h>

int main() { const tutti::Session session; }
