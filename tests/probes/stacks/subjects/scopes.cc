/* Inlined functions that have no linkage names. */
#include <ctime>

namespace engine
{
namespace
{

struct Scan {
	inline __attribute__((always_inline)) void next();
};

void Scan::next()
{
	for (volatile int i = 0; i < 500000; i = i + 1) {
	}
}

} // namespace
} // namespace engine

int main()
{
	while (clock() < CLOCKS_PER_SEC / 8)
		engine::Scan().next();
}
