// SPDX-License-Identifier: MIT
/* A module with debug data, to be sampled and probed in the guest.
 *
 * Writing "ORDERS SPINS" to /sys/module/hotmod/parameters/run calls hotmod_price() with ids 0 to
 * ORDERS - 1, and then hotmod_spin(SPINS). */
#include <linux/kprobes.h>
#include <linux/module.h>

struct order {
    int id;
    long cents;
    const char *name;
};

static const char *const names[] = {"apple", "pear", "fig"};
static volatile unsigned long sink;

/* The order has cents = 100 + id and name = names[id % 3], and quantity is 2 * id. */
__attribute__((noipa)) long hotmod_price(const struct order *order, int quantity)
{
    long total = order->cents * quantity;
    sink = total; /* PRICED */
    return total;
}

static __always_inline unsigned long hotmod_mix(unsigned long value)
{
    return (value * 31 + 7) % 1000003; /* MIXING */
}

/* The loop stores nothing: on a page that once held code, qemu makes each store very slow. */
__attribute__((noipa)) unsigned long hotmod_spin(unsigned long spins)
{
    unsigned long value = 1;
    while (spins--)
        value = hotmod_mix(value);
    return sink = value;
}

__attribute__((noipa)) void hotmod_forbidden(void)
{
    sink = 0;
}
NOKPROBE_SYMBOL(hotmod_forbidden);

static int hotmod_run(const char *text, const struct kernel_param *parameter)
{
    int orders, id;
    unsigned long spins;
    if (sscanf(text, "%d %lu", &orders, &spins) != 2)
        return -EINVAL;
    for (id = 0; id < orders; id++) {
        struct order order = {id, 100 + id, names[id % 3]};
        hotmod_price(&order, 2 * id);
    }
    hotmod_spin(spins);
    hotmod_forbidden();
    return 0;
}

static const struct kernel_param_ops run_ops = {.set = hotmod_run};
module_param_cb(run, &run_ops, NULL, 0200);
MODULE_LICENSE("Dual MIT/GPL");
