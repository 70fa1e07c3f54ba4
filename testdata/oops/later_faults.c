// x
#include "cases.h"
