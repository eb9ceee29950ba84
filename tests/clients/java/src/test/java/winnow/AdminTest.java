package winnow;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.pulsar.client.admin.LongRunningProcessStatus;
import org.apache.pulsar.client.admin.PulsarAdmin;
import org.apache.pulsar.client.admin.PulsarAdminException;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageIdAdv;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.common.policies.data.BacklogQuota;
import org.apache.pulsar.common.policies.data.BacklogQuota.BacklogQuotaType;
import org.apache.pulsar.common.policies.data.RetentionPolicies;
import org.apache.pulsar.common.policies.data.SchemaCompatibilityStrategy;
import org.apache.pulsar.common.policies.data.TenantInfo;
import org.apache.pulsar.common.schema.KeyValue;
import org.apache.pulsar.common.schema.SchemaType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The official admin client. */
class AdminTest extends Fixture {
    private static final String SPACE = "public/default";

    private PulsarAdmin admin;

    @BeforeEach
    void connectAdmin() throws Exception {
        admin = PulsarAdmin.builder().serviceHttpUrl(broker.httpUrl()).build();
    }

    @AfterEach
    void closeAdmin() {
        admin.close();
    }

    private long backlog(String subscription) throws Exception {
        return admin.topics().getStats(topic).getSubscriptions().get(subscription).getMsgBacklog();
    }

    @Test
    void tenantsAndNamespacesAreMadeAndDeleted() throws Exception {
        admin.brokers().healthcheck();
        var info = TenantInfo.builder().adminRoles(Set.of("ops"))
                .allowedClusters(Set.copyOf(admin.clusters().getClusters())).build();
        admin.tenants().createTenant("acme", info);
        assertEquals(info, admin.tenants().getTenantInfo("acme"));
        admin.namespaces().createNamespace("acme/shop");
        admin.namespaces().createNamespace("acme/depot", Set.of("standalone"));
        assertEquals(List.of("acme/shop", "acme/depot"), admin.namespaces().getNamespaces("acme"));
        admin.topics().createNonPartitionedTopic("acme/shop/new orders");
        assertEquals(List.of("persistent://acme/shop/new orders"), admin.namespaces().getTopics("acme/shop"));

        assertThrows(PulsarAdminException.ConflictException.class, () -> admin.namespaces().deleteNamespace("acme/shop"));
        admin.tenants().deleteTenant("acme", true);
        assertEquals(List.of("public"), admin.tenants().getTenants());
        assertThrows(PulsarAdminException.NotFoundException.class, () -> admin.namespaces().getPolicies("acme/shop"));
    }

    @Test
    void policiesAreSetReadAndRemoved() throws Exception {
        var spaces = admin.namespaces();
        var retention = new RetentionPolicies(-1, 512);
        var quota = BacklogQuota.builder().limitSize(100).retentionPolicy(BacklogQuota.RetentionPolicy.producer_exception).build();
        spaces.setNamespaceMessageTTL(SPACE, 90);
        spaces.setRetention(SPACE, retention);
        spaces.setBacklogQuota(SPACE, quota);
        spaces.setDeduplicationStatus(SPACE, true);
        assertEquals(90, spaces.getNamespaceMessageTTL(SPACE));
        assertEquals(retention, spaces.getRetention(SPACE));
        assertEquals(retention, spaces.getPolicies(SPACE).retention_policies);
        assertEquals(100, spaces.getBacklogQuotaMap(SPACE).get(BacklogQuotaType.destination_storage).getLimitSize());
        assertTrue(spaces.getDeduplicationStatus(SPACE));

        admin.topics().createSubscription(topic, SUBSCRIPTION, MessageId.latest);
        var producer = producer().enableBatching(false).create();
        producer.send(new byte[100]);
        assertThrows(PulsarClientException.ProducerBlockedQuotaExceededException.class, () -> producer.send(new byte[1]));
        spaces.removeBacklogQuota(SPACE);
        spaces.removeNamespaceMessageTTL(SPACE);
        spaces.removeRetention(SPACE);
        publish(List.of(10), 1);
        assertNull(spaces.getNamespaceMessageTTL(SPACE));
        assertNull(spaces.getRetention(SPACE));
        assertEquals(501, assertThrows(PulsarAdminException.class, () -> spaces.setMaxProducersPerTopic(SPACE, 1)).getStatusCode());
    }

    @Test
    void aPartitionedTopicIsGrownMeasuredAndTerminated() throws Exception {
        var topics = admin.topics();
        topics.createPartitionedTopic(topic, 1);
        topics.updatePartitionedTopic(topic, 2);
        assertEquals(2, topics.getPartitionedTopicMetadata(topic).partitions);
        assertEquals(List.of(topic), topics.getPartitionedTopicList(SPACE));
        assertEquals(2, topics.getList(SPACE).size());
        var consumer = exclusive(Filter.PLAIN).subscribe();
        publish(span(0, 6), 1);
        assertEquals(6, topics.getPartitionedStats(topic, true).getSubscriptions().get(SUBSCRIPTION).getMsgBacklog());
        assertEquals(6, topics.getPartitionedInternalStats(topic).partitions.values().stream()
                .mapToLong(each -> each.numberOfEntries).sum());

        topics.unload(topic);
        assertEquals(Set.of(0, 1), topics.terminatePartitionedTopic(topic).keySet());
        assertThrows(PulsarClientException.TopicTerminatedException.class, () -> producer().create());
        assertFalse(consumer.hasReachedEndOfTopic());
        topics.skipAllMessages(topic, SUBSCRIPTION);
        await("the end of the topic", true, consumer::hasReachedEndOfTopic);
        topics.deletePartitionedTopic(topic, true);
    }

    @Test
    void aSubscriptionIsPeekedAtAndMoved() throws Exception {
        var topics = admin.topics();
        var name = "night shift/100%";
        var ids = publish(span(0, 12), 4);
        topics.createSubscription(topic, name, MessageId.earliest, false, Map.of("jms.selector", "side = 'x'"));
        assertEquals(List.of(name), topics.getSubscriptions(topic));
        topics.skipMessages(topic, name, 3);
        var peeked = topics.peekMessages(topic, name, 10);
        assertEquals(evens(6, 12), numbers(peeked));
        assertEquals(key(6), peeked.get(0).getKey());
        assertEquals("6", new String(peeked.get(0).getData(), UTF_8));
        assertEquals(System.currentTimeMillis(), peeked.get(0).getPublishTime(), 600_000);
        var id = (MessageIdAdv) ids.get(5);
        assertEquals(4, topics.getMessagesById(topic, id.getLedgerId(), id.getEntryId()).size());
        assertEquals(0, ids.get(11).compareTo(topics.getLastMessageId(topic)));

        topics.updateSubscriptionProperties(topic, name, Map.of());
        assertEquals(Map.of(), topics.getSubscriptionProperties(topic, name));
        topics.resetCursor(topic, name, 0);
        assertEquals(12, backlog(name));
        topics.expireMessages(topic, name, ids.get(2), false);
        assertEquals(10, backlog(name));
        topics.expireMessages(topic, name, 0);
        assertEquals(0, backlog(name));
        topics.resetCursor(topic, name, id, true);
        consume(exclusive(Filter.PLAIN).subscriptionName(name).subscribe(), span(6, 12));
        topics.deleteSubscription(topic, name, true);
    }

    @Test
    void aCompactedTopicFillsReadersAndTableViews() throws Exception {
        publish(span(0, 60), 20);
        try (var producer = producer().enableBatching(false).create()) {
            producer.newMessage().key(key(59)).value(null).send();
        }
        admin.topics().triggerCompaction(topic);
        await("the compaction", LongRunningProcessStatus.Status.SUCCESS, () -> admin.topics().compactionStatus(topic).status);

        var latest = where(span(0, 59), n -> span(n + 1, 60).stream().noneMatch(later -> key(later).equals(key(n))));
        assertEquals(latest.size(), admin.topics().getInternalStats(topic).compactedLedger.entries);
        assertEquals(latest, numbers(readAll(reader(null, MessageId.earliest).readCompacted(true).create())));
        assertEquals(where(latest, n -> n % 2 == 0),
                numbers(readAll(reader("side = 'x'", MessageId.earliest).readCompacted(true).create())));
        assertEquals(latest.size(), client.newTableView(Schema.BYTES).topic(topic).create().size());
    }

    @Test
    void schemasAreUploadedCheckedAndDeleted() throws Exception {
        var schemas = admin.schemas();
        var dated = Schema.AVRO(SchemaTest.Dated.class).getSchemaInfo();
        schemas.createSchema(topic, dated);
        admin.namespaces().setSchemaCompatibilityStrategy(SPACE, SchemaCompatibilityStrategy.FULL);
        producer(Schema.AVRO(SchemaTest.Dated.class)).create().close();
        producer(Schema.AVRO(SchemaTest.Titled.class)).create().close();
        assertEquals(2, schemas.getAllSchemas(topic).size());
        assertEquals(0, schemas.getVersionBySchema(topic, dated));
        assertEquals(dated.getSchemaDefinition(), schemas.getSchemaInfo(topic, 0).getSchemaDefinition());

        assertFalse(schemas.testCompatibility(topic, Schema.STRING.getSchemaInfo()).isCompatibility());
        assertThrows(PulsarClientException.IncompatibleSchemaException.class, () -> producer(Schema.STRING).create());
        schemas.deleteSchema(topic);
        assertThrows(PulsarAdminException.NotFoundException.class, () -> schemas.getSchemaInfo(topic));
    }

    @Test
    void aClientWithAnHttpUrlLooksUpTopicsAndSchemasOfKeysAndValues() throws Exception {
        assertEquals(broker.url(), admin.lookups().lookupTopic(topic));
        var schema = Schema.KeyValue(Schema.STRING, Schema.AVRO(SchemaTest.Dated.class));
        admin.schemas().createSchema(topic, schema.getSchemaInfo());
        replaceClient(clientBuilder().serviceUrl(broker.httpUrl()));
        producer(schema).enableBatching(false).create()
                .send(new KeyValue<>("Low", new SchemaTest.Dated()));
        assertEquals(List.of(SchemaType.KEY_VALUE), admin.schemas().getAllSchemas(topic).stream().map(each -> each.getType()).toList());

        var consumer = consumer(schema, null).topic(topic)
                .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest).subscribe();
        assertEquals(1977, consumer.receive(Broker.PATIENCE, SECONDS).getValue().getValue().year);
    }
}
