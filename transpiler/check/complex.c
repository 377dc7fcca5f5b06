// Checks the arithmetic and the functions of complex numbers.
#include "check/checker.h"
