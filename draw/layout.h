/* Shares out a box among panels, in their order: in rows, where two may lie one above the other. */
#pragma once

#include "draw/canvas.h"

#define EC_MOST_SLOTS 12

typedef struct {
    double aspect;     /* the width / height that it prefers */
    gboolean is_rigid; /* it gets exactly that */
    double size;       /* the area that it prefers, against the others' */
    EcBox box;         /* the result, which has room for a heading above it */
} EcSlot;

/* Of all arrangements, takes the one that comes nearest to the shapes and sizes that are wanted. */
void ec_lay_out(EcSlot *slots, guint count, EcBox box, double heading, double gap);
