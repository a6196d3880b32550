#include <float.h>
#include <stdatomic.h>

#include "core/workers.h"

#define N_ITEMS 1000
#define N_THREADS 4

typedef struct {
    atomic_int visits[N_ITEMS];
    atomic_int busy[N_THREADS];
} Tally;

static void visit(gpointer job, gsize item, guint worker)
{
    Tally *tally = job;
    g_assert_cmpuint(worker, <, N_THREADS);
    g_assert_cmpint(atomic_fetch_add(&tally->busy[worker], 1), ==, 0);
    atomic_fetch_add(&tally->visits[item], 1);
    atomic_fetch_sub(&tally->busy[worker], 1);
}

static void test_each_item_once(void)
{
    for (guint n_threads = 1; n_threads <= N_THREADS; n_threads++) {
        g_autoptr(EcWorkers) workers = ec_workers_new(n_threads);
        g_assert_cmpuint(ec_workers_count(workers), ==, n_threads);
        for (gsize n_items = 0; n_items <= N_ITEMS; n_items += 1 + n_items / 8) {
            Tally tally = {0};
            ec_workers_run(workers, visit, &tally, n_items);
            for (gsize item = 0; item < N_ITEMS; item++)
                g_assert_cmpint(tally.visits[item], ==, item < n_items);
        }
    }
}

static void wait_for_the_others(gpointer job, G_GNUC_UNUSED gsize item, G_GNUC_UNUSED guint worker)
{
    atomic_int *n_arrived = job;
    atomic_fetch_add(n_arrived, 1);
    while (atomic_load(n_arrived) < N_THREADS)
        g_usleep(100);
}

/* It ends only if all the items run at once. */
static void test_items_run_together(void)
{
    g_autoptr(EcWorkers) workers = ec_workers_new(N_THREADS);
    atomic_int n_arrived = 0;
    ec_workers_run(workers, wait_for_the_others, &n_arrived, N_THREADS);
    g_assert_cmpint(n_arrived, ==, N_THREADS);
}

static void halve(gpointer job, gsize item, G_GNUC_UNUSED guint worker)
{
    ((volatile float *)job)[item] *= 0.5F;
}

static void test_subnormals(void)
{
    g_autoptr(EcWorkers) workers = ec_workers_new(2);
    float values[] = {FLT_MIN, FLT_MIN, FLT_MIN};
    ec_workers_run(workers, halve, values, 2);
    halve(values, 2, 0);
    g_assert_true(values[0] == 0 && values[1] == 0);
    g_assert_true(values[2] > 0); /* the caller has its own mode back */
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/workers/each-item-once", test_each_item_once);
    g_test_add_func("/workers/items-run-together", test_items_run_together);
    g_test_add_func("/workers/subnormals", test_subnormals);
    return g_test_run();
}
