package clients

import (
	"errors"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/apache/pulsar-client-go/pulsaradmin"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/rest"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
)

// An administrator is a fixture with the official admin client.
type administrator struct {
	*fixture
	pulsaradmin.Client
	name utils.TopicName
}

func administer(t *testing.T) *administrator {
	f := setUp(t)
	client, err := pulsaradmin.NewClient(&pulsaradmin.Config{WebServiceURL: "http://" + f.httpAddress})
	f.NoError(err)
	return &administrator{f, client, *must(utils.GetTopicName(f.topic))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func statusOf(err error) int {
	var refusal rest.Error
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return 0
}

func (a *administrator) backlog(name string) int64 {
	stats, err := a.Topics().GetStats(a.name)
	a.NoError(err)
	return stats.Subscriptions[name].MsgBacklog
}

// got fails the test on an error, and else gives the value, for comparing.
func (a *administrator) got(value any, err error) any {
	a.t.Helper()
	a.NoError(err)
	return value
}

func TestAdminMakesAndDeletesTenantsAndNamespaces(t *testing.T) {
	a := administer(t)
	clusters, err := a.Clusters().List()
	a.NoError(err)
	tenant := utils.TenantData{Name: "acme", AdminRoles: []string{"ops"}, AllowedClusters: clusters}
	a.NoError(a.Tenants().Create(tenant))
	a.Equal(409, statusOf(a.Tenants().Create(tenant)))
	tenant.AdminRoles = []string{"ops", "audit"}
	a.NoError(a.Tenants().Update(tenant))
	a.Equal(utils.TenantData{AdminRoles: tenant.AdminRoles, AllowedClusters: clusters}, a.got(a.Tenants().Get("acme")))
	a.Equal([]string{"public", "acme"}, a.got(a.Tenants().List()))

	a.NoError(a.Namespaces().CreateNamespace("acme/shop"))
	a.NoError(a.Namespaces().CreateNsWithNumBundles("acme/depot", 4))
	a.Equal([]string{"acme/shop", "acme/depot"}, a.got(a.Namespaces().GetNamespaces("acme")))
	a.Equal(409, statusOf(a.Tenants().Delete("acme")))
	a.NoError(a.Namespaces().DeleteNamespace("acme/shop"))
	a.NoError(a.Namespaces().DeleteNamespace("acme/depot"))
	a.NoError(a.Tenants().Delete("acme"))
	_, err = a.Tenants().Get("acme")
	a.Equal(404, statusOf(err))
}

func TestAdminSetsReadsAndRemovesPolicies(t *testing.T) {
	a := administer(t)
	const space = "public/default"
	spaces, name := a.Namespaces(), *must(utils.GetNamespaceName(space))
	retention := utils.NewRetentionPolicies(60, -1)
	quota := utils.NewBacklogQuota(1<<20, -1, utils.ProducerRequestHold)
	a.NoError(spaces.SetNamespaceMessageTTL(space, 90))
	a.NoError(spaces.SetRetention(space, retention))
	a.NoError(spaces.SetBacklogQuota(space, quota, utils.DestinationStorage))
	a.NoError(spaces.SetDeduplicationStatus(space, true))
	a.NoError(spaces.SetCompactionThreshold(name, 4096))
	a.NoError(spaces.SetSchemaCompatibilityStrategy(name, utils.SchemaCompatibilityStrategyBackward))

	a.Equal(90, a.got(spaces.GetNamespaceMessageTTL(space)))
	a.Equal(&retention, a.got(spaces.GetRetention(space)))
	a.Equal(int64(4096), a.got(spaces.GetCompactionThreshold(name)))
	a.Equal(utils.SchemaCompatibilityStrategyBackward, a.got(spaces.GetSchemaCompatibilityStrategy(name)))
	policies, err := spaces.GetPolicies(space)
	a.NoError(err)
	a.True(*policies.DeduplicationEnabled)
	a.Equal(quota, policies.BacklogQuotaMap[utils.DestinationStorage])
	a.Equal(policies.BacklogQuotaMap, a.got(spaces.GetBacklogQuotaMap(space)))

	a.NoError(spaces.RemoveNamespaceMessageTTL(space))
	a.NoError(spaces.RemoveRetention(space))
	a.NoError(spaces.RemoveBacklogQuota(space))
	a.Equal(-1, a.got(spaces.GetNamespaceMessageTTL(space)))
	a.Nil(a.got(spaces.GetRetention(space)))
	a.Empty(a.got(spaces.GetBacklogQuotaMap(space)))
	a.Equal(501, statusOf(spaces.SetMaxConsumersPerTopic(name, 1)))
}

func TestAdminManagesAPartitionedTopic(t *testing.T) {
	a := administer(t)
	topics := a.Topics()
	a.NoError(topics.Create(a.name, 2))
	a.NoError(topics.Update(a.name, 3))
	a.Equal(utils.PartitionedTopicMetadata{Partitions: 3}, a.got(topics.GetMetadata(a.name)))
	partitioned, partitions, err := topics.List(*must(utils.GetNamespaceName("public/default")))
	a.NoError(err)
	a.Equal([]string{a.topic}, partitioned)
	a.Len(partitions, 3)
	a.Equal(partitions, a.got(a.Namespaces().GetTopics("public/default")))

	consumer := a.subscribe(pulsar.ConsumerOptions{})
	a.publish(span(0, 6), 1)
	stats, err := topics.GetPartitionedStats(a.name, true)
	a.NoError(err)
	a.Equal(int64(6), stats.Subscriptions[subscription].MsgBacklog)
	a.Len(stats.Partitions, 3)
	a.Equal(412, statusOf(topics.Delete(a.name, false, false)))
	consumer.Close()
	a.NoError(topics.Delete(a.name, false, false))
}

func TestAdminMovesASubscriptionAndPeeksAtIt(t *testing.T) {
	a := administer(t)
	const name = "night shift/100%"
	subscriptions := a.Subscriptions()
	ids := a.publish(span(0, 8), 4)
	a.NoError(subscriptions.Create(a.name, name, utils.Earliest))
	a.Equal([]string{name}, a.got(subscriptions.List(a.name)))
	a.NoError(subscriptions.SkipMessages(a.name, name, 3))
	peeked, err := subscriptions.PeekMessages(a.name, name, 2)
	a.NoError(err)
	for i, message := range peeked {
		a.Equal(strconv.Itoa(3+i), string(message.Payload))
		a.Equal(strconv.Itoa(3+i), message.Properties["n"])
	}
	batch, err := subscriptions.GetMessagesByID(a.name, ids[5].LedgerID(), ids[5].EntryID())
	a.NoError(err)
	a.Len(batch, 4)
	a.Equal("5", string(batch[1].Payload))

	a.NoError(subscriptions.ExpireMessages(a.name, name, 3600))
	a.Equal(int64(5), a.backlog(name))
	a.NoError(subscriptions.ExpireAllMessages(a.name, 0))
	a.Equal(int64(0), a.backlog(name))
	a.NoError(subscriptions.ResetCursorToTimestamp(a.name, name, time.Now().Add(-time.Hour).UnixMilli()))
	a.Equal(int64(8), a.backlog(name))
	a.NoError(subscriptions.ClearBacklog(a.name, name))
	a.Equal(int64(0), a.backlog(name))
	a.NoError(subscriptions.ResetCursorToMessageID(a.name, name, peeked[0].MessageID))
	a.consume(a.subscribe(pulsar.ConsumerOptions{SubscriptionName: name}), span(3, 8))
	a.Equal(412, statusOf(subscriptions.Delete(a.name, name)))
	a.NoError(subscriptions.ForceDelete(a.name, name))
}

func TestAdminUnloadsAndTerminatesATopic(t *testing.T) {
	a := administer(t)
	topics := a.Topics()
	a.NoError(topics.Create(a.name, 0))
	consumer := a.subscribe(pulsar.ConsumerOptions{})
	producer := a.producer(pulsar.ProducerOptions{DisableBatching: true})
	a.NoError(topics.Unload(a.name))
	id := a.send(producer, numbered(0))[0]
	a.consume(consumer, span(0, 1))

	want := utils.MessageID{LedgerID: id.LedgerID(), EntryID: id.EntryID(), PartitionIndex: -1}
	a.Equal(want, a.got(topics.GetLastMessageID(a.name)))
	a.Equal(want, a.got(topics.GetMessageID(a.name, 0)))
	a.Equal(want, a.got(topics.Terminate(a.name)))
	_, err := producer.Send(a.context(), numbered(1))
	a.True(errors.Is(err, pulsar.ErrTopicTerminated) || errors.Is(err, pulsar.ErrProducerClosed), "%v", err)
	a.awaitBacklog(0)
	stats, err := topics.GetInternalStats(a.name)
	a.NoError(err)
	a.Equal("Terminated", stats.State)
	a.Equal(stats.LastConfirmedEntry, stats.Cursors[subscription].MarkDeletePosition)
}

func TestAdminCompactsATopicForReaders(t *testing.T) {
	a := administer(t)
	a.publish(span(0, 60), 20)
	a.NoError(a.Topics().Compact(a.name))
	await(t, "the compaction", utils.SUCCESS, func() utils.Status { return must(a.Topics().CompactStatus(a.name)).Status })

	for _, s := range []filter{{nil, span}, {selector("side = 'x'"), evens}} {
		reader, err := a.client.CreateReader(pulsar.ReaderOptions{
			Topic: a.topic, StartMessageID: pulsar.EarliestMessageID(), ReadCompacted: true, Properties: s.properties,
		})
		a.NoError(err)
		var messages []pulsar.Message
		for reader.HasNext() {
			message, err := reader.Next(a.context())
			a.NoError(err)
			messages = append(messages, message)
		}
		a.Equal(s.selects(35, 60), numbers(messages))
	}
}

func TestAdminManagesSchemas(t *testing.T) {
	a := administer(t)
	schemas := a.Schemas()
	payload := utils.PostSchemaPayload{
		SchemaType: "AVRO", Schema: `{"type":"record","name":"A","fields":[]}`, Properties: map[string]string{"by": "me"},
	}
	a.NoError(schemas.CreateSchemaByPayload(a.topic, utils.PostSchemaPayload{SchemaType: "STRING"}))
	a.NoError(schemas.CreateSchemaByPayload(a.topic, payload))
	latest, err := schemas.GetSchemaInfoWithVersion(a.topic)
	a.NoError(err)
	a.Equal(int64(1), latest.Version)
	a.Equal(payload, utils.ConvertSchemaInfoToPostSchemaPayload(*latest.SchemaInfo))
	a.Equal(int64(1), a.got(schemas.GetVersionByPayload(a.topic, payload)))
	a.Equal("STRING", must(schemas.GetSchemaInfoByVersion(a.topic, 0)).Type)
	a.Len(a.got(schemas.GetAllSchemas(a.topic)), 2)
	a.True(must(schemas.TestCompatibilityWithPostSchemaPayload(a.topic, payload)).IsCompatibility)
	a.NoError(schemas.DeleteSchema(a.topic))
	_, err = schemas.GetSchemaInfo(a.topic)
	a.Equal(404, statusOf(err))
}

func TestAClientWithAnHTTPURLLooksUpTopicsAndSchemas(t *testing.T) {
	a := administer(t)
	a.Equal("pulsar://"+a.pulsarAddress, must(a.Topics().Lookup(a.name)).BrokerURL)
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: "http://" + a.httpAddress, Logger: log.DefaultNopLogger()})
	a.NoError(err)
	t.Cleanup(client.Close)
	a.client = client

	schema := pulsar.NewStringSchema(nil)
	a.send(a.producer(pulsar.ProducerOptions{Schema: schema}), &pulsar.ProducerMessage{Key: "a", Value: "Low"})
	view, err := client.CreateTableView(pulsar.TableViewOptions{
		Topic: a.topic, Schema: schema, SchemaValueType: reflect.TypeFor[*string](),
	})
	a.NoError(err)
	a.Equal("Low", *view.Get("a").(*string))
}
