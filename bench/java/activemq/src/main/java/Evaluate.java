import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.MessageId;
import org.apache.activemq.filter.BooleanExpression;
import org.apache.activemq.filter.MessageEvaluationContext;
import org.apache.activemq.filter.NonCachedMessageEvaluationContext;
import org.apache.activemq.selector.SelectorParser;

/** Times ActiveMQ's selector engine. It takes and prints what bench/evaluate does. */
public final class Evaluate {
    private Evaluate() {}

    private static MessageEvaluationContext[] readAlbums() throws Exception {
        var albums = new ArrayList<MessageEvaluationContext>();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line : input.lines().toList()) {
            String[] fields = line.split("\t");
            var message = new ActiveMQMessage();
            message.setMessageId(new MessageId("ID:albums:1:1", albums.size()));
            message.setStringProperty("artist", fields[2]);
            message.setIntProperty("releaseYear", Integer.parseInt(fields[0]));
            message.setStringProperty("title", fields[1]);
            message.setIntProperty("number", albums.size());
            var album = new NonCachedMessageEvaluationContext(); // As its broker uses.
            album.setMessageReference(message);
            albums.add(album);
        }
        return albums.toArray(MessageEvaluationContext[]::new);
    }

    private static int countMatches(BooleanExpression selector, MessageEvaluationContext[] albums) throws Exception {
        int matches = 0;
        for (var album : albums) {
            matches += selector.matches(album) ? 1 : 0;
        }
        return matches;
    }

    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        int passes = Integer.parseInt(arguments[1]);
        var albums = readAlbums();
        var clock = ManagementFactory.getThreadMXBean();
        for (int round = 0; round < rounds; round++) {
            for (int i = 2; i < arguments.length; i++) {
                var selector = SelectorParser.parse(arguments[i]);
                double matches = 0;
                long before = clock.getCurrentThreadCpuTime();
                for (int pass = 0; pass < passes; pass++) {
                    matches += countMatches(selector, albums);
                }
                double nanoseconds = clock.getCurrentThreadCpuTime() - before;
                System.out.println(nanoseconds / passes / albums.length + " " + matches / passes);
            }
        }
    }
}
