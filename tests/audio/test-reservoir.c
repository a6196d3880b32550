#include "audio/reservoir.h"

#include <math.h>

#include "kernels/moments.h"

/* Each tile is filled with its label. */
static void offer(EcReservoir *reservoir, gsize n_tiles, float label, float weight)
{
    float samples[EC_TILE_WIDTH];

    for (gsize t = 0; t < EC_TILE_WIDTH; t++)
        samples[t] = label;
    for (gsize k = 0; k < n_tiles; k++)
        ec_reservoir_offer(reservoir, (EffcodeMatrix){samples, 1, EC_TILE_WIDTH, EC_TILE_WIDTH},
                           weight);
}

static double count(EcReservoir *reservoir, float label)
{
    const EffcodeMatrix tiles = ec_reservoir_get(reservoir);
    double n = 0;

    for (gsize t = 0; t < tiles.columns; t++)
        n += tiles.data[t] == label;
    return n / EC_TILE_WIDTH;
}

static void test_shares_follow_weight_and_age(void)
{
    g_autoptr(EcReservoir) reservoir = ec_reservoir_new(1, 3500, 1);

    offer(reservoir, 20000, 1, 1);
    ec_reservoir_age(reservoir, G_LN2);
    offer(reservoir, 20000, 2, 1);
    offer(reservoir, 20000, 3, 0.25F);
    g_assert_cmpfloat(count(reservoir, 1) + count(reservoir, 2) + count(reservoir, 3), ==, 3500);
    g_assert_cmpfloat_with_epsilon(count(reservoir, 1), 1000, 100);
    g_assert_cmpfloat_with_epsilon(count(reservoir, 2), 2000, 100);
    g_assert_cmpfloat_with_epsilon(count(reservoir, 3), 500, 100);
}

static void test_forgets_with_room_to_spare(void)
{
    g_autoptr(EcReservoir) reservoir = ec_reservoir_new(1, 5000, 1);

    offer(reservoir, 2000, 1, 1);
    ec_reservoir_age(reservoir, 1);
    offer(reservoir, 2000, 2, 1);
    g_assert_cmpfloat_with_epsilon(count(reservoir, 1), 2000 / G_E, 80);
    g_assert_cmpfloat(count(reservoir, 2), ==, 2000);
    ec_reservoir_age(reservoir, 30);
    g_assert_cmpuint(ec_reservoir_get(reservoir).columns, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reservoir/shares-follow-weight-and-age", test_shares_follow_weight_and_age);
    g_test_add_func("/reservoir/forgets-with-room-to-spare", test_forgets_with_room_to_spare);
    return g_test_run();
}
