/* list.h: an intrusive circular list, and waiters built on it.
 * A head needs wn_list_init(). A zeroed link is in no list, and removing it does nothing. */
#ifndef WN_BASE_LIST_H
#define WN_BASE_LIST_H

#include <stdbool.h>

#include "base/memory.h"

typedef struct wn_link {
    struct wn_link *previous, *next;
} wn_link;

static inline void wn_list_init(wn_link *head)
{
    head->previous = head->next = head;
}

static inline bool wn_list_is_empty(const wn_link *head)
{
    return head->next == head;
}

static inline bool wn_link_is_listed(const wn_link *link)
{
    return link->next != NULL;
}

static inline void wn_link_remove(wn_link *link)
{
    if (!link->next)
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link->previous = link->next = NULL;
}

/* Takes the link out of any list that it is in, and puts it last in this one. */
static inline void wn_list_append(wn_link *head, wn_link *link)
{
    wn_link_remove(link);
    link->previous = head->previous;
    link->next = head;
    head->previous->next = link;
    head->previous = link;
}

/* Removes and returns the first link, or NULL. */
static inline wn_link *wn_list_pop(wn_link *head)
{
    wn_link *first = head->next;
    if (first == head)
        return NULL;
    head->next = first->next;
    first->next->previous = head;
    first->previous = first->next = NULL;
    return first;
}

/* Puts all that is in `from` last in `to`. */
static inline void wn_list_append_all(wn_link *to, wn_link *from)
{
    if (wn_list_is_empty(from))
        return;
    from->next->previous = to->previous;
    to->previous->next = from->next;
    from->previous->next = to;
    to->previous = from->previous;
    wn_list_init(from);
}

/* Makes `to`, which need not be initialised, the head of all that was in `from`. */
static inline void wn_list_move(wn_link *to, wn_link *from)
{
    wn_list_init(to);
    wn_list_append_all(to, from);
}

/* The body may remove `link`, but no other. */
#define WN_LIST_EACH(link, head)                                                      \
    for (wn_link *link = (head)->next, *link##_next = (link)->next; (link) != (head); \
         (link) = link##_next, link##_next = (link)->next)

/* Waits for one thing at a time and is woken once. Its owner cancels it with wn_link_remove(&link). */
typedef struct wn_waiter {
    wn_link link;
    void (*wake)(struct wn_waiter *);
} wn_waiter;

/* A waiter that waits on the same list again is left for the next call. */
static inline void wn_wake_all(wn_link *waiters)
{
    wn_link woken;
    wn_list_move(&woken, waiters);
    for (wn_link *link; (link = wn_list_pop(&woken));) {
        wn_waiter *waiter = WN_CONTAINER(link, wn_waiter, link);
        waiter->wake(waiter);
    }
}

#endif
