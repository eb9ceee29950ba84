import java.io.File;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.ActiveMQServers;
import org.apache.activemq.artemis.core.server.JournalType;

/**
 * Artemis with one AMQP listener on loopback, and the journal and buffers that `artemis create` sets up. Its
 * arguments are a data folder, a port, and the nanoseconds that one sync takes there.
 */
public final class Serve {
    private Serve() {}

    public static void main(String[] arguments) throws Exception {
        String listener = "tcp://127.0.0.1:" + arguments[1] + "?protocols=AMQP;useEpoll=true"
                + ";tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576;amqpCredits=1000;amqpLowCredits=300";
        var configuration = new ConfigurationImpl()
                .setPersistenceEnabled(true)
                .setJournalType(JournalType.ASYNCIO)
                .setJournalDatasync(true)
                .setJournalBufferTimeout_AIO(Integer.parseInt(arguments[2]))
                .setJournalPoolFiles(10)
                .setSecurityEnabled(false)
                .setJMXManagementEnabled(false)
                .setMaxDiskUsage(-1)
                .addAcceptorConfiguration("amqp", listener);
        configuration.setBrokerInstance(new File(arguments[0]));
        ActiveMQServers.newActiveMQServer(configuration).start();
        if (configuration.getJournalType() != JournalType.ASYNCIO) {
            System.out.println("Artemis cannot use libaio here, and would be measured at a disadvantage");
            System.exit(2);
        }
        System.out.println("Artemis is ready");
        Thread.currentThread().join();
    }
}
