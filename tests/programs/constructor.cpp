// Calls back into the program that loads it, under the loader's lock.
extern "C" void in_constructor();

namespace {

[[gnu::constructor]] void construct() { in_constructor(); }

}  // namespace
