/* The last frames' sparse codes, and the picture that they add up to. The code on frame t adds
 * dictionary[k, s] to its tile in frame t + s, with the dictionary that it was found with. */
#pragma once

#include <effcode/feature.h>

typedef struct {
    guint32 atom;
    float value;
} EcActiveCode;

/* One frame's codes that are not zero. */
typedef struct {
    EffcodeModel *model;
    const EffcodeTensor *dictionary; /* [atoms, frames, rows, columns] */
    gsize *starts;                   /* tile i has the codes from starts[i] up to starts[i + 1] */
    EcActiveCode *codes;
    gsize capacity;
} EcCodeList;

/* It starts as zeros. */
typedef struct {
    EffcodeLayout layout;
    EffcodeShape shape; /* of the dictionaries */
    EcCodeList *lists;  /* one for each of an atom's frames, the newest first */
    guint count;        /* of those that are in force */
} EcCodeHistory;

/* The model's dictionary, or NULL if it has none that fits the codes. */
const EffcodeTensor *ec_find_dictionary(const EffcodeFeature *codes);

/* `codes` has a dictionary. Earlier codes end here after a gap, or if the shapes have changed. */
void ec_code_history_add(EcCodeHistory *self, const EffcodeFeature *codes, gboolean after_a_gap);

void ec_code_history_clear(EcCodeHistory *self);

/* Fills `picture` with the newest frame. Tiles are cut off at its edges. */
void ec_code_history_reconstruct(const EcCodeHistory *self, EffcodeMatrix picture);
