/* effcode show. */
#include "sandbox.h"

static void test_pictures(void)
{
    save_mix(2, 1);
    effcode(0, "separate mix.wav --method amuse -o out.wav --save-model plain");
    effcode(0, "show plain -o plain.PNG");
    g_autoptr(GBytes) png = read_file("plain.PNG");
    g_assert_cmpmem(g_bytes_get_data(png, NULL), 4, "\x89PNG", 4);

    assert_contains(effcode(1, "show plain -o plain.PNG"), "--force");
    assert_contains(effcode(2, "show plain"), "-o PICTURE.png");
    assert_contains(effcode(2, "show plain -o plain.jpg"), "should end in .png");
    assert_contains(effcode(1, "show mix.wav -o mix.png"), "mix.wav");
    g_assert_cmpstr(list_folder("."), ==, "mix.wav out.wav plain plain.PNG");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/show/pictures", test_pictures);
    return g_test_run();
}
