/* A sample of the patches in all the inputs. */
#pragma once

#include <effcode/patch-set.h>

#include "source/source.h"

/* Reads the source to its end, and warns of each file that is too small. `patches` gets views into
 * the set that is returned. */
EffcodePatchSet *patches_read(Source *source, EffcodeBasisParams params, EffcodeTransfer transfer,
                              EffcodePatches *patches, GError **error);
