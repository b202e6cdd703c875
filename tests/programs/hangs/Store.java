import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.tomcat.dbcp.dbcp2.BasicDataSource;

/** A servlet for Tomcat with a slow synchronized method, and a pool of eight connections. */
public class Store extends HttpServlet {
    static final BasicDataSource pool = new BasicDataSource();

    static {
        pool.setDriverClassName("org.mariadb.jdbc.Driver");
        pool.setUrl(System.getProperty("database"));
        pool.setMaxTotal(8);
    }

    static synchronized void reprice() throws InterruptedException {
        Thread.sleep(2000); // holds
    }

    static void reserve() throws SQLException {
        try (Connection connection = pool.getConnection()) { // borrows
            connection.createStatement().execute("UPDATE stock SET n = n - 1 WHERE id = 1"); // asks
        }
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
        throws IOException {
        try {
            if (request.getRequestURI().equals("/reprice"))
                reprice();
            if (request.getRequestURI().equals("/reserve"))
                reserve();
        } catch (InterruptedException | SQLException e) {
            throw new IOException(e);
        }
        response.getWriter().print("done");
    }
}
