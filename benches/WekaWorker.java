import java.io.*;
import weka.classifiers.Classifier;
import weka.core.Instances;

/** For each input line "class TAB train.arff TAB test.arff", prints the test rows' probabilities on one line. */
public class WekaWorker {
    static Instances load(String path) throws IOException {
        try (Reader file = new BufferedReader(new FileReader(path))) {
            Instances rows = new Instances(file);
            rows.setClassIndex(rows.numAttributes() - 1);
            return rows;
        }
    }

    public static void main(String[] args) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        PrintStream replies = System.out;
        System.setOut(System.err);
        for (String line; (line = requests.readLine()) != null; ) {
            String[] request = line.split("\t");
            StringBuilder reply = new StringBuilder();
            try {
                Classifier model = (Classifier) Class.forName(request[0]).getConstructor().newInstance();
                model.buildClassifier(load(request[1]));
                Instances test = load(request[2]);
                for (int row = 0; row < test.numInstances(); row++) {
                    for (double share : model.distributionForInstance(test.instance(row))) {
                        reply.append(share).append(' ');
                    }
                }
            } catch (Exception error) {
                reply = new StringBuilder("error " + error.toString().replace('\n', ' '));
            }
            replies.println(reply);
            replies.flush();
        }
    }
}
