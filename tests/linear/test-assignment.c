#include "linear/assignment.h"

#include <math.h>

/* The best total over rows from `row` on, by trying everything. `spare` rows may go without. */
static double best_total(EffcodeMatrix scores, gsize row, guint taken, gsize spare)
{
    if (row == scores.rows)
        return 0;
    double best = spare > 0 ? best_total(scores, row + 1, taken, spare - 1) : -INFINITY;
    for (guint c = 0; c < scores.columns; c++) {
        if ((taken & 1U << c) == 0)
            best = fmax(best, effcode_matrix_row(scores, row)[c] +
                                  best_total(scores, row + 1, taken | 1U << c, spare));
    }
    return best;
}

static void test_equals_exhaustive_search(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);

    for (guint trial = 0; trial < 360; trial++) {
        const gsize rows = 1 + trial % 6, columns = 1 + trial / 6 % 6;
        g_auto(EffcodeMatrix) scores = effcode_matrix_new(rows, columns);
        guint column_of_row[6], taken = 0;
        double total = 0;

        for (gsize i = 0; i < rows * scores.stride; i++)
            scores.data[i] = (float)g_rand_int_range(rand, -9, 10);
        ec_assign(scores, column_of_row);
        for (gsize r = 0; r < rows; r++) {
            if (column_of_row[r] == EC_UNASSIGNED)
                continue;
            taken |= 1U << column_of_row[r];
            total += effcode_matrix_row(scores, r)[column_of_row[r]];
        }
        g_assert_cmpint(__builtin_popcount(taken), ==, MIN(rows, columns));
        g_assert_cmpfloat(total, ==, best_total(scores, 0, 0, rows - MIN(rows, columns)));
    }
}

/* The sum of products is greatest when both factors are in the same order. */
static void test_large(void)
{
    enum {
        SIZE = 101
    };
    g_auto(EffcodeMatrix) scores = effcode_matrix_new(SIZE, SIZE);
    guint column_of_row[SIZE];

    for (guint r = 0; r < SIZE; r++)
        for (guint c = 0; c < SIZE; c++)
            effcode_matrix_row(scores, r)[c] = (float)(r * 37 % SIZE * c);
    ec_assign(scores, column_of_row);
    for (guint r = 0; r < SIZE; r++)
        g_assert_cmpuint(column_of_row[r], ==, r * 37 % SIZE);
}

static void test_no_preference_keeps_order(void)
{
    g_auto(EffcodeMatrix) scores = effcode_matrix_new(4, 4);
    guint column_of_row[4];

    scores.data[1] = NAN;
    scores.data[2] = INFINITY;
    ec_assign(scores, column_of_row);
    for (guint r = 0; r < 4; r++)
        g_assert_cmpuint(column_of_row[r], ==, r);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/assignment/equals-exhaustive-search", test_equals_exhaustive_search);
    g_test_add_func("/assignment/large", test_large);
    g_test_add_func("/assignment/no-preference-keeps-order", test_no_preference_keeps_order);
    return g_test_run();
}
