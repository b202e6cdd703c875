import java.util.function.LongUnaryOperator;

/**
 * After a line of input, takes paths that its compiled code has not yet taken, so that the JVM
 * misses an inline cache, resolves the call anew, and unwinds.
 */
public class Rebind {
    static volatile long sink;

    static class First implements LongUnaryOperator {
        public long applyAsLong(long x) {
            return x + 1;
        }
    }

    static class Second implements LongUnaryOperator {
        public long applyAsLong(long x) {
            return fails(x);
        }
    }

    static final RuntimeException FAILURE = new RuntimeException();

    static long fails(long x) {
        throw FAILURE;
    }

    static long inner(LongUnaryOperator step, long x) {
        return step.applyAsLong(x) + 1;
    }

    static long outer(LongUnaryOperator step, long x) {
        try {
            return inner(step, x) + 1;
        } catch (RuntimeException failure) {
            return x;
        }
    }

    public static void main(String[] args) throws Exception {
        LongUnaryOperator first = new First(), second = new Second();

        for (int count = 0; count < 20000; count++)
            sink = outer(first, sink);
        System.out.println("ready");
        System.in.read();
        for (;;)
            sink = outer(second, sink);
    }
}
