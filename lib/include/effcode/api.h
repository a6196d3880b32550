/* What every public header needs. */
#pragma once

#include <glib.h>

/* Marks a function that the shared library exports. */
#define EFFCODE_API __attribute__((visibility("default")))
