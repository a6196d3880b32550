/* The linear assignment problem. */
#pragma once

#include <effcode/matrix.h>

/* In place of a column, for a row that gets none. */
#define EC_UNASSIGNED G_MAXUINT

/* Gives each row of `scores` a column of its own, so that the total score is the greatest there is.
 * `column_of_row` is [scores.rows]. Any shape will do: with more rows than columns, those left over
 * get EC_UNASSIGNED. A score that is not finite counts as zero, and if all are equal, row r gets
 * column r. The time is cubic at worst; up to 32 by 32 nothing is allocated. */
void ec_assign(EffcodeMatrix scores, guint *column_of_row);
