import java.io.File;
import org.apache.activemq.broker.BrokerService;

/** ActiveMQ Classic with one AMQP listener on loopback. Its arguments are a data folder and a port. */
public final class Serve {
    private Serve() {}

    public static void main(String[] arguments) throws Exception {
        var broker = new BrokerService(); // Its store is KahaDB, which syncs its journal at every write.
        broker.setDataDirectoryFile(new File(arguments[0]));
        broker.setUseJmx(false);
        broker.setAdvisorySupport(false);
        broker.setSchedulerSupport(false);
        broker.getSystemUsage().getMemoryUsage().setPercentOfJvmHeap(70);
        // Between AMQP clients this costs it less than converting each message to its own form and back.
        String options = "?transport.transformer=native&transport.tcpNoDelay=true";
        broker.addConnector("amqp://127.0.0.1:" + arguments[1] + options);
        broker.start();
        System.out.println("ActiveMQ is ready");
        broker.waitUntilStopped();
    }
}
