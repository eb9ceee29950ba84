/* outcomes.c: tells the broker what became of the messages that it delivered. */
#include "amqp/replies.h"
#include "broker/warming.h"

/* A JMS client releases both a message whose listener threw and, when it stops a consumer or rolls back,
 * those that it had only fetched ahead. Only the first kind may count against a message. */
static wn_outcome outcome_of(const wn_amqp_link *link, const wn_amqp_state *state)
{
    switch (state->outcome) {
    case WN_AMQP_REJECTED:
        return WN_REJECTED;
    case WN_AMQP_RELEASED:
        return link->is_halted || link->session->coordinators > 0 ? WN_UNSEEN : WN_RELEASED;
    case WN_AMQP_MODIFIED:
        if (state->has_failed)
            return state->is_not_here ? WN_FAILED_HERE : WN_FAILED;
        return state->is_not_here ? WN_NOT_HERE : WN_UNSEEN;
    default:
        return WN_ACCEPTED;
    }
}

static void decide(wn_amqp_delivery delivery, const wn_amqp_disposition *disposition)
{
    wn_amqp_session *session = delivery.link->session;
    wn_amqp_connection *connection = session->connection;
    const wn_amqp_state *state = &disposition->state;
    wn_amqp_verdict verdict = {
        .first = (uint32_t)delivery.number, .last = (uint32_t)delivery.number, .outcome = state->outcome};
    wn_outcome outcome = outcome_of(delivery.link, state);
    wn_transaction *transaction = NULL;
    if (state->is_transactional) {
        verdict.transaction_id = wn_amqp_transaction_id(state->transaction);
        transaction = wn_amqp_find_transaction(connection, verdict.transaction_id);
    }
    if (state->is_transactional && !transaction) {
        wn_amqp_warn(connection,
                     "it settled a message in a transaction that is not open; the message goes back");
        outcome = WN_FAILED;
        verdict.outcome = WN_AMQP_RELEASED;
        verdict.transaction_id = 0;
    }
    delivery.link->unsettled--;
    wn_jms_settle(delivery.link->consumer, transaction, delivery.ticket, outcome);
    uint64_t turn = wn_amqp_note_change(connection);
    if (!disposition->is_settled && transaction)
        wn_amqp_send_verdict(session, &verdict, NULL);
    else if (!disposition->is_settled)
        wn_amqp_hold_verdict(session, turn, &verdict);
}

/* Clients mostly settle in the order of delivery. */
static void warm_from(wn_amqp_unsettled *all, size_t position)
{
    const wn_amqp_delivery *first = all->items + position;
    const wn_amqp_delivery *end = all->items + WN_MIN(position + WN_MOST_WARMED, all->count);
    for (const wn_amqp_delivery *each = first; each < end; each++)
        wn_prefetch(each->link, sizeof *each->link);
    const wn_jms_consumer *consumers[WN_MOST_WARMED];
    size_t count = 0;
    for (const wn_amqp_delivery *each = first; each < end; each++)
        if (each->link && (consumers[count] = each->link->consumer))
            count++;
    wn_jms_warm_consumers(consumers, count);
    all->warmed_below = end[-1].number + 1;
}

void wn_amqp_on_disposition(wn_amqp_session *session, const wn_amqp_disposition *disposition)
{
    /* We settle what the client sends, whatever it says of that. */
    if (!disposition->is_receiver || (!disposition->is_settled && disposition->state.outcome == 0))
        return;
    /* An outcome may bring new deliveries, of which this frame says nothing. */
    int64_t next = (int64_t)session->next_delivery_out;
    int64_t first = next + (int32_t)(disposition->first - (uint32_t)next);
    int64_t end = WN_MIN(first + (disposition->last - disposition->first) + 1, next);
    wn_amqp_unsettled *all = &session->unsettled;
    for (size_t i = wn_unsettled_find(all, (uint64_t)WN_MAX(first, 0));
         i < all->count && (int64_t)all->items[i].number < end; i++) {
        wn_amqp_delivery delivery = all->items[i];
        if (!delivery.link)
            continue;
        if (delivery.number >= all->warmed_below && session->links_by_handle.count >= WN_WORTH_WARMING)
            warm_from(all, i);
        wn_unsettled_remove(all, i);
        decide(delivery, disposition);
    }
    wn_unsettled_sweep(all);
}

void wn_amqp_forget_deliveries(wn_amqp_link *link)
{
    wn_amqp_unsettled *all = &link->session->unsettled;
    for (size_t i = all->count; link->unsettled > 0; i--) {
        if (all->items[i - 1].link == link) {
            wn_unsettled_remove(all, i - 1);
            link->unsettled--;
        }
    }
    wn_unsettled_sweep(all);
}
