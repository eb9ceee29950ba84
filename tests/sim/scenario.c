#include "scenario.h"

#include "world.h"

enum { STEPS_MAX = 1200, CROWD = 9, ROUNDS_MAX = 5000 };

/* Longer than any delay, rest or retry that the steps can have begun. */
enum { LONGEST_WAIT_MS = 4000 };

static client *any_client(world *self)
{
    for (int tries = 0; tries < 4; tries++) {
        client *picked = &self->clients[below(CROWD)];
        if (picked->speaks && !picked->is_finished)
            return picked;
    }
    return NULL;
}

/* Some are busier than others, so that consumers often share one. */
static subscription *any_subscription(world *self)
{
    enum { PULSARS = 5 };
    static const kind kinds[] = {PULSAR_ONE, PULSAR_ONE, PULSAR_TWO,  PULSAR_TWO, READER, QUEUE,
                                 QUEUE,      QUEUE,      JMS_DURABLE, JMS_PLAIN,  BROWSER};
    unsigned topic = one_in(3);
    return &self->all->subscriptions[topic][kinds[below(self->is_plain ? PULSARS : WN_COUNT(kinds))]];
}

static const dialect *dialect_for(const subscription *of)
{
    bool is_amqp = of->is == QUEUE ? !one_in(4) : of->is < PULSAR_ONE;
    return is_amqp ? &amqp_dialect : &pulsar_dialect;
}

static void arrive(world *self)
{
    subscription *of = any_subscription(self);
    const dialect *speaks =
        of->is == PULSAR_TWO && !self->is_plain && one_in(2) ? &amqp_dialect : dialect_for(of);
    client *made = self->clients[CROWD - 1].speaks ? NULL : world_connect(self, speaks);
    if (made && !one_in(8))
        client_subscribe(made, of, self->is_plain ? NULL : self->pool);
}

static void depart(world *self)
{
    client *picked = any_client(self);
    if (picked)
        client_disconnect(picked);
}

static void publish(world *self)
{
    client *picked = any_client(self);
    for (uint32_t left = 1 + below(3); picked && left > 0; left--)
        picked->speaks->send(picked);
}

static void consume(world *self)
{
    client *picked = any_client(self);
    if (picked)
        client_consume(picked);
}

static void vary(world *self)
{
    client *picked = any_client(self);
    if (picked)
        picked->speaks->vary(picked);
    if (one_in(40))
        machine_plan_fault(self); /* So that many commits and seeks are cut short. */
}

static void pass_time(world *self)
{
    fake_env_advance(self->fake, below(one_in(8) ? 4000 : 200));
}

static void stall_disk(world *self)
{
    self->fake->holds_sync_jobs = one_in(3);
    self->fake->holds_workers = one_in(3);
}

static void restart(world *self)
{
    machine_restart(self, one_in(2) ? BY_LOSING_POWER : (ending)below(BY_LOSING_POWER));
}

static void reload(world *self)
{
    if (!self->all->plugin_reorders)
        return;
    mood least = self->all->plugin_rejects ? CALM : NO_PLUGIN;
    self->plugin = (mood)(least + below(CHOOSES + 1 - least));
    plugin_load(self);
}

static void administer(world *self)
{
    subscription *of = any_subscription(self);
    if (one_in(6))
        admin_delete(self, of);
    else if (!self->is_plain)
        admin_change_selector(self, of, one_in(3) ? NULL : &self->pool[below(SELECTOR_POOL)]);
}

/* Consumers take all that they can, for so long that nothing can still be on its way to them. They look once
 * more after the last wait, in which damaged messages may have expired and let others pass. */
static void take_all(world *self)
{
    for (uint32_t rounds = 0, quiet_ms = 0;; rounds++) {
        REQUIRE(rounds < ROUNDS_MAX, "messages never stop coming");
        world_settle(self);
        bool has_spoken = false;
        for (client *each = self->clients; each < self->clients + CLIENTS; each++)
            has_spoken |= each->speaks && client_take_all(each);
        if (has_spoken)
            quiet_ms = 0;
        else if (quiet_ms < LONGEST_WAIT_MS)
            quiet_ms += world_wait(self);
        else
            return;
    }
}

/* With the consumers that happen to be there, and no restart to shake loose what is stuck. */
static void check_progress(world *self)
{
    uint32_t starts = self->starts;
    if (self->plugin > CALM) {
        self->plugin = CALM;
        plugin_load(self);
    }

    take_all(self);
    wn_error error;
    if (self->starts == starts && wn_shard_health(self->shard, &error) == WN_OK)
        model_check_none_starved(self->all);
    admin_audit(self);
}

static const struct {
    void (*act)(world *);
    uint32_t weight;
    bool is_essential;
} actions[] = {{world_turn, 900, true},        {arrive, 120, true},      {publish, 170, true},
               {consume, 700, true},           {vary, 250, false},       {depart, 25, false},
               {pass_time, 100, false},        {stall_disk, 25, false},  {restart, 6, false},
               {machine_plan_fault, 6, false}, {machine_rot, 2, false},  {reload, 10, false},
               {administer, 20, false},        {admin_audit, 10, false}, {check_progress, 2, false}};

/* Each run leaves some actions out and favours others, which reaches further than one even mix. */
static void take_steps(world *self)
{
    uint32_t ends[WN_COUNT(actions)];
    uint32_t total = 0;
    for (size_t i = 0; i < WN_COUNT(actions); i++)
        ends[i] = total += actions[i].weight * (actions[i].is_essential + below(4));
    for (uint32_t left = STEPS_MAX / 4 + below(STEPS_MAX); left > 0; left--) {
        size_t picked = 0;
        for (uint32_t roll = below(total); ends[picked] <= roll;)
            picked++;
        actions[picked].act(self);
    }
}

/* Returns how many clients that took. */
static size_t attend_every_subscription(world *self)
{
    uint32_t before = self->connections;
    for (unsigned topic = 0; topic < TOPICS; topic++) {
        for (kind is = self->is_plain ? PULSAR_ONE : QUEUE; is < KINDS_OF_SUBSCRIPTION; is++) {
            subscription *of = &self->all->subscriptions[topic][is];
            if (is != JMS_PLAIN && is != BROWSER)
                client_subscribe(world_connect(self, dialect_for(of)), of, NULL);
        }
        if (!self->is_plain)
            client_read_dead_letters(world_connect(self, &amqp_dialect), topic);
    }
    return self->connections - before;
}

static void drain(world *self)
{
    TRACE("the drain begins");
    check_progress(self);
    machine_mend(self);
    size_t attending = attend_every_subscription(self);
    check_progress(self);
    for (const client *each = self->clients; each < self->clients + attending; each++)
        REQUIRE(each->dead_letter_topic || client_is_consuming(each), "a consumer of the drain has gone");
    model_check_none_lost(self->all);

    /* Every acknowledgement was confirmed, so nothing may come back. */
    machine_restart(self, BY_LOSING_POWER);
    admin_audit(self);
}

void simulate(plan *planned)
{
    world *self = world_new(run_begin(planned));
    take_steps(self);
    drain(self);
    world_free(self);
    run_end();
}
