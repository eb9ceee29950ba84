/* amqp_view.h: the half of message.h that reads AMQP messages, and what selectors make of AMQP's types. */
#ifndef WN_MESSAGE_AMQP_VIEW_H
#define WN_MESSAGE_AMQP_VIEW_H

#include "message/message.h"
#include "message/sections.h"
#include "selector/id_text.h"

wn_value wn_amqp_view_lookup(wn_message *message, wn_bytes name);
wn_traits wn_amqp_view_traits(const wn_envelope *envelope, uint64_t stored_ms);

/* The text of a char or a uuid goes into `room`. */
wn_value wn_amqp_view_value(wn_amqp_value value, uint8_t room[WN_UUID_TEXT_SIZE]);

/* The value of one of the decoded properties. */
wn_value wn_amqp_view_property(wn_message *message, const wn_property *property);

#endif
