// Gives the open parameters of a kernel the types of one call.
#include "check/checker.h"
