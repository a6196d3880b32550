#include <effcode/error.h>

G_DEFINE_QUARK(effcode_error, effcode_error)
